-- The program that the docs call process 4242. Each line of input makes it grow, and it answers
-- with the address of a ByteString.
module Main (main) where

import App
import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import Foreign
import GHC.Conc (labelThread)
import System.IO
import System.Mem (performGC)
import Text.Printf (printf)
import Unsafe.Coerce (unsafeCoerce)

data Box a = Box a

data Address = Address {-# UNPACK #-} !Word

-- It stays right for as long as nothing is collected.
addressOf :: a -> IO Word
addressOf value = do
  Address address <- evaluate (unsafeCoerce (Box value))
  pure (address .&. complement 7)
{-# NOINLINE addressOf #-}

untilNumber :: Int -> IO Int -> IO ()
untilNumber minimumNumber make = make >>= \number -> when (number < minimumNumber) (untilNumber minimumNumber make)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  mapM_ evaluate cache
  state <- newIORef $! Cache cache []
  untilNumber 23 (fromIntegral . ptrToIntPtr . castStablePtrToPtr <$> newStablePtr state)
  jobs <- newEmptyMVar
  _ <- newStablePtr jobs
  untilNumber 4 $ do
    thread <- forkIO (takeMVar jobs)
    labelThread thread "worker"
    pure (read (last (words (show thread))))
  yield
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ (zip [1 ..] requests) $ \(batch, _) -> do
    orders <- mapM (evaluate . newOrder) [batch * 100 .. batch * 100 + 99]
    session <- evaluate (Session (show batch) orders)
    modifyIORef' state (\(Cache kept sessions) -> Cache kept (session : sessions))
    performGC >> performGC
    bytes <- evaluate (receipt (head orders))
    addressOf bytes >>= printf "0x%x\n"
  print (length cache)
