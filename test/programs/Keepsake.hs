{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE OverloadedStrings #-}

-- | Values for a snapshot to keep, and secrets for it to leave behind.
module Main (main, motto) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.Array
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Short as Short
import qualified Data.ByteString.Unsafe as B
import Data.IORef
import qualified Data.Map as Map
import qualified Data.Text as Text
import Foreign hiding (void)
import Foreign.C.String (newCStringLen)
import GHC.Compact
import System.Environment (getArgs)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem
import System.Mem.Weak

data Order = Order !Int String

data Deep = Deep !Int | Shallow

data Packed = Packed !Int !Packed | Unpacked

-- | Spelt backwards here, so that the program's file does not hold the secret.
decodeSecret :: String -> String
decodeSecret = reverse
{-# NOINLINE decodeSecret #-}

motto :: B.ByteString
motto = "a literal"
{-# NOINLINE motto #-}

add3 :: Int -> Int -> Int -> Int
add3 a b c = a + b + c
{-# NOINLINE add3 #-}

-- | Waits at the bottom of a stack of many chunks, each frame of which alone holds a value.
descend :: IO () -> Int -> IO Int
descend wait 0 = 0 <$ wait
descend wait n = do
  value <- evaluate (deep n)
  below <- descend wait (n - 1)
  pure $! below + depthOf value

deep :: Int -> Deep
deep n = if n < 0 then Shallow else Deep n
{-# NOINLINE deep #-}

depthOf :: Deep -> Int
depthOf (Deep n) = n
depthOf Shallow = 0
{-# NOINLINE depthOf #-}

-- | Leaves a number on the part of the stack that is no longer in use.
leaveOnStack :: Int -> Int -> Int
leaveOnStack 0 _ = 0
leaveOnStack n !word = word `xor` leaveOnStack (n - 1) word
{-# NOINLINE leaveOnStack #-}

announce :: String -> a -> IO ()
announce name value = do
  pointer <- newStablePtr =<< evaluate value
  putStrLn (name ++ " sp:" ++ show (castStablePtrToPtr pointer `minusPtr` nullPtr))

keep :: Int -> IO ()
keep n = do
  let orders = Map.fromList [(i, Order i (show i)) | i <- [1 .. n]]
  _ <- evaluate (sum [length name | Order _ name <- Map.elems orders])
  announce "orders" orders
  announce "slice" (B.take 6 (B.drop 13 (B.pack (decodeSecret "liat-tnecajdacilbupdaeh-tnecajda"))))
  foreign' <- B.unsafePackMallocCStringLen =<< newCStringLen (decodeSecret "collam-tnecajdadecollam")
  announce "malloced" (B.take 8 foreign')
  announce "literal" motto
  cell <- newIORef $! (fromIntegral n / 8 :: Float)
  let !text = Text.pack (show n ++ " é")
      !big = 2 ^ (n `min` 200) :: Integer
      !pap = add3 n
      ring = n : negate n : ring
  announce "mixed" (cell, text, big, pap, take 3 ring `seq` ring, product [1 .. n], Nothing :: Maybe ())
  announce "wide" (listArray (0, 3000 * n) (repeat cell))
  announce "compact" =<< compact (foldr Packed Unpacked [1 .. 20 * n])

  gate <- newEmptyMVar
  parked <- newEmptyMVar
  _ <- forkIO (void (descend (putMVar parked () >> takeMVar gate) (100 * n)))
  takeMVar parked
  announce "gate" gate

  -- A thunk whose evaluation was interrupted.
  never <- newEmptyMVar
  let suspended = unsafePerformIO (putMVar parked () >> takeMVar never) + n
  evaluator <- forkIO (void (evaluate suspended))
  takeMVar parked >> yield >> killThread evaluator
  announce "suspended" (Just suspended)

main :: IO ()
main = do
  n <- maybe 100 read . lookup (0 :: Int) . zip [0 ..] <$> getArgs
  keep n
  -- A Handle's buffers keep what has gone through them.
  sink <- openFile "/dev/null" WriteMode
  hPutStr sink (decodeSecret "nettirw-deppord") >> hFlush sink
  _ <- newStablePtr sink
  performMajorGC
  -- No collection follows, so all of these are still in memory.
  _ <- evaluate (B.pack (decodeSecret "dennip-deppord"))
  doomed <- evaluate (Short.toShort (B.pack (decodeSecret "gnivom-deppord")))
  _ <- mkWeakPtr doomed Nothing
  _ <- newCStringLen (decodeSecret "paeh-c-deppord")
  _ <- evaluate (leaveOnStack (n `min` 100) (0x6b636174732d6e6e + min 1 n)) -- "on-stack"
  putStrLn "ready" >> hFlush stdout
  void isEOF
  void (evaluate (B.length motto))
