{-# LANGUAGE GADTs #-}
{-# LANGUAGE MagicHash #-}
{-# LANGUAGE TypeFamilies #-}
{-# LANGUAGE UnboxedSums #-}
{-# LANGUAGE UnboxedTuples #-}
{-# OPTIONS_GHC -w #-}

-- | One value for each representation of a field. It prints a root for each.
module Main (main) where

import Control.Exception (evaluate)
import Data.IORef
import qualified Data.Map as Map
import qualified Data.Text as Text
import Foreign
import GHC.Exts
import System.IO

data Sized = Sized !Word8 !Word32 !Int8 !Int16 !Int !Float !Char !Double !Int32 !Word16 !(Ptr ())

newtype Age = Age Int

data Point = Point {x :: !Int, tags :: [Int], y :: !Word8}

data Nested a = Nested
  { age :: !Age
  , origin :: {-# UNPACK #-} !Point
  , cell :: !(IORef a)
  , name :: {-# UNPACK #-} !Text.Text
  , index :: Map.Map String a
  }

data Shape = Circle !Word8 !Float | Label [Int] !Int | Blank

data Holder = Holder {-# UNPACK #-} !Shape !Int

data Unboxed = Unboxed (# Int#, Float# #) (# Double# | Int# #) (Proxy# Int) Char#

data Evidence a where
  Constrained :: (Show b, a ~ Int) => !Int -> b -> Evidence a
  Refined :: !Int -> Evidence Bool
  Proof :: Evidence ()

data family Family a

data instance Family Int = Instance !Double

data Operator = !Int :+ {-# UNPACK #-} !(Family Int)

infixl 6 :+

printRoot :: String -> a -> IO ()
printRoot label value = do
  IntPtr number <- ptrToIntPtr . castStablePtrToPtr <$> (newStablePtr =<< evaluate value)
  putStrLn (label ++ " sp:" ++ show number)
{-# NOINLINE printRoot #-}

main :: IO ()
main = do
  reference <- newIORef ()
  printRoot "sized" (Sized 255 70000 (-2) (-300) (-5) 1.5 '\955' 2.25 (-7) 9 (nullPtr `plusPtr` 64))
  printRoot "nested" (Nested (Age 41) (Point 1 [] 2) reference (Text.pack "abc") Map.empty)
  printRoot "circle" (Holder (Circle 200 0.5) 6)
  printRoot "label" (Holder (Label [] 8) 7)
  printRoot "unboxed" (Unboxed (# 3#, 4.5# #) (# | 11# #) proxy# 'z'#)
  printRoot "constrained" (Constrained 12 True)
  printRoot "refined" (Refined 13)
  printRoot "proof" Proof
  printRoot "operator" (14 :+ Instance 0.25)
  printRoot "map" (Map.singleton 'a' ())
  putStrLn "ready"
  hFlush stdout
  _ <- isEOF
  return ()
