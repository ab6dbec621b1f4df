{-# OPTIONS_GHC -fno-full-laziness #-}

-- | A program whose resident set is mostly not live closures, in the way that its argument selects.
--
-- It builds its data once before "ready", and once more for each line of input.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B
import qualified Data.ByteString.Unsafe as B
import Data.IORef
import Foreign
import qualified Foreign.Concurrent
import GHC.Compact
import System.Environment
import System.IO
import System.Mem

data Item
  = Owned !(ForeignPtr Word8)
  | Borrowed (Ptr Word8)
  | Slice B.ByteString
  | Survivor [Int]
  | Number !Int

-- | Allocates resident C memory.
allocate :: Int -> IO (Ptr Word8)
allocate size = do
  pointer <- mallocBytes size
  pointer <$ fillBytes pointer 1 size

-- | Runs an action on another OS thread, which has its own malloc arena.
inOtherThread :: IO a -> IO a
inOtherThread action = do
  result <- newEmptyMVar
  _ <- forkOS (action >>= putMVar result)
  takeMVar result

buildItems :: String -> IO [Item]
buildItems "owners" = do
  freed <- replicateM 400 (allocate 20000 >>= newForeignPtr finalizerFree)
  mapped <- replicateM 2 (allocate 1000000 >>= newForeignPtr finalizerFree)
  unfinalized <- inOtherThread (replicateM 300 (allocate 10000 >>= newForeignPtr_))
  concurrent <- replicateM 200 (allocate 5000 >>= \p -> Foreign.Concurrent.newForeignPtr p (free p))
  interior <- replicateM 100 ((`plusPtr` 500) <$> allocate 1000)
  disguised <- replicateM 100 (fromIntegral . ptrToIntPtr <$> allocate 3000)
  pointers <- mapM evaluate interior
  let owned = freed ++ mapped ++ unfinalized ++ concurrent
  pure (map Owned owned ++ map Borrowed pointers ++ map Number disguised)
buildItems "slices" = replicateM 2500 $ do
  pointer <- allocate 16384
  buffer <- B.unsafePackMallocCStringLen (castPtr pointer, 16384)
  Slice <$> evaluate (B.take 16 (B.drop 100 buffer))
buildItems "lost" = [] <$ replicateM_ 4000 (allocate 10000)
buildItems "freed" = do
  pointers <- replicateM 4000 (allocate 10000)
  top <- allocate 100000
  [Borrowed top] <$ mapM_ free pointers
buildItems "region" = do
  region <- compact [[i, i + 1] | i <- [1000 .. 150000 :: Int]]
  (: []) . Survivor <$> evaluate (getCompact region !! 7)
buildItems "spike" = do
  buffer <- evaluate (B.replicate 60000000 1)
  (: []) . Number <$> evaluate (B.length buffer)
buildItems "pinned" = do
  buffers <- forM [1 .. 80000 :: Int] (evaluate . B.replicate 100 . fromIntegral)
  pure [Slice buffer | (i, buffer) <- zip [0 :: Int ..] buffers, i `mod` 32 == 0]
buildItems _ = pure (map Number [1 .. 300000])

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [mode] <- getArgs
  items <- newIORef []
  _ <- newStablePtr items
  forever $ do
    new <- buildItems mode >>= mapM evaluate
    modifyIORef' items (\old -> foldl (flip (:)) old new)
    performMajorGC
    putStrLn "ready"
    getLine
